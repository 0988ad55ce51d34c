# `ingredients`, `mentioned_as` and `changes` are model-labelled: a language model wrote them from the steps' text,
# and no person has checked them.

ingredients:  # by the number of the recipe
  1: [cheese, cooking spray, egg, English muffin, lettuce, salsa]
  2: [carrot, garlic, meatballs, onion, pepper powder, soy sauce, sweet-and-sour sauce]
  3: [baking powder, baking soda, flour, Italian herbs, marinara sauce, milk, mozzarella cheese, olive oil, salt]
  4: [basil, cilantro, flavour packet, garlic, noodles, onion, water]
  5: [coffee beans, water]
  7: [cheddar cheese, egg, oregano, salsa, sweet and sour sauce, tortilla]
  8: [chocolate, cinnamon, skimmed milk, white sugar]
  9: [bread, butter, cinnamon, egg, vanilla extract]
  10: [flour tortilla, jelly, nut butter]
  12: [black pepper, Italian seasoning, mozzarella cheese, olive oil, salt, tomato]
  13: [butter, frozen corn, lime, pepper powder, salt]
  15: [cumin seeds, garlic, mustard, oil, red chili powder, salt, tomato]
  16: [cilantro, egg, garlic, green chilli, milk, oil, onion, salt, tomato, turmeric]
  17: [chaat masala powder, cilantro, cucumber, cumin powder, curd, red chilli powder, salt]
  18: [butter, garlic, parmesan cheese, pepper, salt, zucchini]
  20: [balsamic vinegar, garlic, mushrooms, olive oil, pepper, salt, shallot]
  21: [baking powder, banana, butter, egg, flour, maple syrup, strawberry]
  22: [black pepper, cilantro, egg, oil, tomato]
  23: [
    bell pepper, black pepper, broccoli, cornstarch, cremini mushrooms, garlic, ginger, honey, olive oil, soy sauce,
    water
  ]
  25: [olive oil, salt, sesame oil, soy sauce, tofu]
  26: [baking powder, chocolate frosting, flour, salt, sugar, vanilla extract, vegetable oil, water]
  27: [butter, cheddar cheese, pepper, red bell pepper, salt, water]
  28: [avocado, lettuce, mayonnaise, pepper, salt, scallion, Sriracha sauce, tuna]
  29: [baguette, basil, cherry tomatoes, mozzarella, olive oil, pepper, salt]

mentioned_as:  # a regular expression, where the steps do not always use the listed name
  10: {flour tortilla: tortilla}
  13: {frozen corn: corn}
  16: {green chilli: chilli}
  17: {chaat masala powder: masala}
  18: {parmesan cheese: parmesan}
  20: {mushrooms: mushroom}
  21: {strawberry: strawberr}
  23: {cremini mushrooms: mushroom}
  26: {chocolate frosting: frosting}
  27: {cheddar cheese: cheese, pepper: teaspoon pepper, red bell pepper: (bell|chopped) pepper}

# By the number of the step: its object, or `object > destination`, in the step's own words. Only recipes with frame
# features are here, and no step that acts on a tool or the stove alone.
changes:
  # Microwave Egg Sandwich
  1: egg > ramekin cup
  2: egg > lettuce
  3: cooking spray > ramekin cup
  4: ramekin cup
  5: cheese > cup
  6: salsa > cup
  7: English muffin
  8: egg
  9: lettuce > English muffin
  10: cheese
  11: ramekin cup
  12: English muffin
  # Pinwheels
  102: pinwheel
  103: ends of the tortilla
  107: jelly > nut butter
  109: pinwheels > plate
  110: rolled tortilla
  111: jelly
  112: nut butter > tortilla
  113: nut butter
  114: tortilla roll
  115: flour tortilla > cutting board
  116: tortilla
  # Tomato Mozzarella Salad
  119: tomato
  120: slices of tomatoes > platter
  121: olive oil > platter
  122: it
  123: salt > tomato slices
  124: mozzarella cheese > tomato
  125: tomato
  126: black pepper > platter
  127: italian seasoning > platter
  # Butter Corn Cup
  76: contents of the bowl
  128: lime juice > bowl
  129: frozen corn
  130: pepper powder > bowl
  131: lime
  132: corn > bowl
  133: corn
  134: corn
  135: bowl
  136: salt > bowl
  137: frozen corn > sieve
  138: butter
  # Tomato Chutney
  139: mustard > pan
  140: garlic
  141: cumin seeds > pan
  142: tomato puree > pan
  144: tomato puree > pan
  145: garlic cloves
  146: salt > pan
  147: red chili powder > pan
  148: garlic
  149: tomato
  150: tomatoes > blender
  152: minced garlic
  153: mixture
  154: oil > pan
  155: tomato
  156: it > serving bowl
  157: contents of the pan
  # Scrambled Eggs
  158: cilantro
  159: egg mixture
  160: garlic > pan
  161: green chilli
  162: chilli > pan
  163: onion
  164: salt > bowl
  165: everything
  166: onions
  167: egg > bowl
  168: turmeric > pan
  169: tomato
  170: tomatoes
  171: eggs
  172: whisked eggs > pan
  173: oil > pan
  174: chopped cilantro
  175: tomatoes > pan
  176: garlic cloves
  177: milk > bowl
  178: salt > pan
  179: chopped onions > pan
  180: peeled garlic cloves
  # Cucumber Raita
  181: red chilli powder > bowl
  182: cucumber
  183: curd > mixing bowl
  184: salt > bowl
  185: cucumber
  186: all the ingredients
  187: chopped cilantro leaves > bowl
  188: cumin powder > bowl
  189: cucumber
  190: cucumber > whisked curd
  191: masala powder > bowl
  # Zoodles
  192: zoodles
  193: grated parmesan cheese
  194: pepper
  195: parmesan
  198: salt
  199: minced garlic cloves > pan
  200: garlic cloves
  201: zucchini noodles
  202: garlic
  203: zucchini
  204: butter

# The recordings of captaincook_frames. The source also has 12_6, which is in no split, and nine long ones. They stay
# out, so that scores remain comparable: 15_2, 15_5, 15_8, 15_18, 15_19, 16_3, 16_17, 16_20, 16_40.
with_frames: [
  "1_10", "1_14", "1_19", "1_20", "1_25", "1_28", "1_30", "1_32", "1_33", "1_34", "1_36", "1_136", "1_143", "10_6",
  "10_7", "10_16", "10_18", "10_24", "10_26", "10_31", "10_42", "10_46", "10_47", "10_48", "10_50", "12_2", "12_5",
  "12_9", "12_10", "12_12", "12_13", "12_15", "12_16", "12_17", "12_19", "12_26", "12_38", "12_41", "12_43", "12_48",
  "12_51", "12_119", "13_5", "13_9", "13_12", "13_14", "13_18", "13_20", "13_24", "13_31", "13_32", "13_36", "13_38",
  "13_41", "13_44", "13_45", "15_4", "15_17", "15_28", "15_29", "15_30", "15_33", "15_37", "15_39", "15_41", "15_46",
  "16_1", "16_2", "16_10", "16_18", "16_23", "16_26", "16_27", "16_28", "16_35", "16_39", "16_42", "16_44", "17_3",
  "17_5", "17_8", "17_10", "17_11", "17_14", "17_15", "17_16", "17_19", "17_20", "17_21", "17_23", "17_28", "17_29",
  "17_36", "17_37", "17_40", "17_43", "17_45", "17_49", "18_2", "18_3", "18_8", "18_11", "18_12", "18_19", "18_24",
  "18_27", "18_28", "18_31", "18_33", "18_41", "18_45", "18_49", "18_101"
]
