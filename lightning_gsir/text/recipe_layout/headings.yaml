# The words that head a recipe's sections, in lower case, parted by commas. A language a line; the lists are
# model-written.
title:
  - title, titel, titre, título, titolo, タイトル, 料理名, 标题, 菜名
ingredients:
  - ingredients, ingredient, ingredient list, ingredients list, list of ingredients, shopping list, materials, supplies
  - reagents, groceries
  - zutaten, zutatenliste, du brauchst, das brauchst du, sie brauchen, man nehme
  - ingrédients, il vous faut
  - ingredientes, necesitas, ingredienti, ingrediente
  - ingrediënten, benodigdheden, ingredienser, ainekset, hozzávalók, składniki, suroviny, ingredience, sastojci
  - malzemeler, υλικά, ингредиенты, состав, продукты, інгредієнти
  - bahan, bahan-bahan, nguyên liệu, ส่วนผสม, วัตถุดิบ, सामग्री, المكونات, المقادير, מצרכים
  - 材料, 用意するもの, 原料, 食材, 用料, 配料, 主料, 辅料, 调料, 調料, 調味料, 所需食材, 必备原料和工具, 재료
steps:
  - method, methods, instructions, instruction, directions, direction, steps, preparation, procedure, protocol
  - how to, what to do, step by step, step-by-step, cooking, let's cook, let's make it, here's how, how it's made, how it's done
  - zubereitung, anleitung, schritte, arbeitsschritte, so geht's, so gehts, so wird's gemacht, und so geht's
  - préparation, étapes, etapes, réalisation, méthode, marche à suivre
  - preparación, elaboración, instrucciones, pasos, procedimiento, modo de preparación, paso a paso
  - preparazione, procedimento, istruzioni, preparo, preparação, modo de preparo, modo de fazer, instruções
  - bereiding, bereidingswijze, werkwijze, gör så här, tillagning, instruktioner, fremgangsmåde, fremgangsmåte, ohje
  - valmistus, elkészítés, elkészítése, przygotowanie, sposób przygotowania, wykonanie, postup, priprema, mod de preparare
  - yapılışı, hazırlanışı, εκτέλεση, приготовление, способ приготовления, инструкция, приготування
  - cara membuat, langkah, cách làm, วิธีทำ, विधि, बनाने की विधि, طريقة التحضير, الطريقة, אופן ההכנה
  - 作り方, つくり方, 作りかた, つくりかた, 手順, 調理手順, 調理方法, 做法, 作法, 步骤, 步驟, 操作, 制作方法, 制作步骤, 烹饪步骤, 做法步骤
  - 만드는 법, 만드는 방법, 조리법, 조리 순서
equipment:
  - equipment, tools, utensils, cookware, kit, gear
  - utensilien, zubehör, küchengeräte, matériel, ustensiles, utensilios, utensílios, attrezzatura, strumenti
  - 道具, 器具, 調理器具, 工具, 도구
aside:  # one remark, after which the steps may go on
  - tip, note, hint, trick, warning, caution, nb, n.b., ps, p.s., variation
  - tipp, hinweis, achtung, astuce, conseil, remarque, consejo, nota, truco, consiglio, dica, совет, примечание
  - ポイント, コツ, 注意, メモ, 提示, 注, 팁
other:
  - tips, notes, hints, tricks, warnings, variations, substitutions, substitutes, storage, storing, leftovers, make ahead
  - nutrition, nutritional, serving suggestions, serving suggestion, pairing, pairings, faq, faqs, troubleshooting
  - contributors, contributor, contribution, credits, source, sources, references, comments, reviews, video, tags, license
  - about, introduction, description, summary, background, history, see also, related, related recipes, links, contents
  - ideas, suggestions, alternatives, author, thanks, acknowledgements, gallery, photos, changelog, allergens, cost
  - tipps, hinweise, notizen, anmerkungen, nährwerte, quelle, quellen, astuces, conseils, remarques, valeurs nutritionnelles
  - consejos, notas, información nutricional, consigli, conservazione, dicas, opmerkingen, wskazówki, советы
  - コツ・ポイント, 栄養成分, このレシピの生い立ち, 備考, 小贴士, 小貼士, 小窍门, 注意事项, 备注, 附加内容, 计算, 参考资料

qualifiers:  # may stand before a heading's word
  - the, my, our, a, some, recipe, cooking, baking, kitchen, main, key, basic, other, additional, extra, optional, special
  - chef's, cook's, baker's, editor's, expert, top, pro, quick, helpful, handy, useful, final, simple, easy, detailed
  - step-by-step, preparation, dry, wet, wine, recommended, required, die, les, la
endings:  # may stand after it
  - list, needed, required, used, facts, information, info, values, instructions, notes, tips, steps, method

parts:  # of a dish, or of the work; they head a group of ingredients or steps
  - batter, dough, sauce, filling, topping, toppings, dressing, marinade, glaze, frosting, icing, crust, base, garnish
  - coating, breading, brine, rub, stuffing, gravy, syrup, crumble, streusel, ganache, sponge, cake, salad, soup, dip
  - assembly, serving, finishing, decoration, prep, mixture, dry, wet, pastry, slaw, drizzle, custard, meringue
  - baking, frying, roasting, grilling, mixing, shaping, proofing, plating, assembling
  - teig, soße, füllung, belag, guss, glasur, außerdem, pâte, garniture, masa, salsa, relleno, impasto, ripieno, massa
  - molho, recheio, cobertura, 生地, タレ, たれ, ソース, 下味, 衣, 仕上げ, 下準備, 酱汁, 面团, 馅料
staples:  # ingredients that are often listed with no amount
  - salt, pepper, oil, water, butter, sugar, flour, parsley, herbs, ice, spray, vinegar, nutmeg, basil, cilantro
  - soy, tomato, fish, hot, oyster, worcestershire, tabasco, chili, chilli, maple, salz, pfeffer, öl, sel, poivre, sal, sale, pepe
