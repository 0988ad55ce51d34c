"""Telling what instructs from what is chat: by rule in English, and by meaning in other languages."""

import re
from functools import cached_property

import numpy as np
import torch

from lightning_gsir.features.sentences import MULTILINGUAL_MODEL, SentenceEncoder
from lightning_gsir.schema import Recipe
from lightning_gsir.text.narration import english_clauses
from lightning_gsir.text.timed_text import Kind, Said, TimedText

# A ridge regression is fitted to these. The encoder gives their translations much the same vectors.
_EXAMPLES = {
    Kind.INSTRUCTION: """
        Cut it into thin slices. Chop the onion finely. Peel the potatoes. Cut the meat into small pieces.
        Wash the vegetables and drain them. Heat some oil in a pan. Put it in the pot. Add salt and pepper.
        Next, we add the sugar and the soy sauce. Pour in the water. Crack the eggs into a bowl. Mix everything well.
        Fry it until it turns brown. Stir-fry the vegetables over high heat. Bring it to a boil. Turn off the heat.
        Cover it and simmer for ten minutes. Bake it in the oven. Turn it over and cook the other side. Knead the dough.
        Let it rest in the fridge. Spread it out and roll it up. Coat the chicken with flour. Grate the cheese over it.
        Take it out of the pan. Put it on a plate. Finally, sprinkle the herbs on top. Season the fish.
        Wash the rice and cook it. Put it on top of the rice. Season the meat with salt, pepper and spices.
        Finally, arrange it in a dish. Serve it in bowls. Beat two eggs with the milk. Brown the bacon. Boil the pasta.
        Remove the seeds. Mash it with a fork. Once it has melted, add the rest. Tighten the screw. Fold it in half.""",
    Kind.CHAT: """
        It smells wonderful. That looks delicious. It is really tasty. Look at that colour. This is very easy.
        My mother often made this when I was a child. My family loves this dish. I eat this almost every week.
        The weather is nice today. It has been cold lately. I bought these at the market yesterday. They were cheap.
        Vegetables are expensive these days. I love garlic. It is good for your health. These are in season now.
        This is my favourite pan. I have had this knife for years. It goes well with beer. My cat is watching me.
        A neighbour gave me these eggs. Onions make me cry. My son does not like vegetables. It is a good knife.
        I am getting hungry. What do you think? Sorry about the noise. Okay. Yes, that's right. I went on a trip.""",
    Kind.GREETING: """
        Hello everyone. Good evening. Welcome back to my channel. My name is Anna. Today I am going to make a stew.
        Today I will show you how to make a simple chicken dish. Here is the recipe for today. Let's get started.
        Today we are making a potato salad. This time I will cook fried noodles. It is a quick dish for busy days.
        Today I would like to introduce an easy vegetable soup. In this video we bake a chocolate cake.
        Thank you for watching. Please subscribe and like this video. Let me know in the comments.
        See you next time. Goodbye. Please try making it at home. Enjoy your meal. The amounts are given below.""",
}
_RIDGE = 2.0


def is_english(recipe: Recipe) -> bool:
    return recipe.language.lower().split("-")[0] == "en"


class ChatFilter:
    def __init__(self, device: torch.device) -> None:
        self._encoder = SentenceEncoder(MULTILINGUAL_MODEL, device)

    def sort(self, recipe: Recipe) -> list[Said]:
        """All of the recipe's timed speech, in order, as English clauses or as another language's sentences."""
        transcript = TimedText(recipe.speech)
        if is_english(recipe) or not transcript.text:
            return english_clauses(transcript)
        sentences = [transcript.said(*span) for span in transcript.sentences(not transcript.punctuated)]
        vectors = self._encoder.encode([sentence.text for sentence in sentences])
        kinds = [list(_EXAMPLES)[index] for index in (vectors @ self._weights).argmax(1)]
        return [sentence._replace(kind=kind) for sentence, kind in zip(sentences, kinds, strict=True)]

    @cached_property
    def _weights(self) -> np.ndarray:
        """(width, kinds)"""
        examples = [re.split(r"(?<=[.?])\s+", text.strip()) for text in _EXAMPLES.values()]
        vectors = self._encoder.encode([sentence for own in examples for sentence in own])
        targets = np.eye(len(examples)).repeat([len(own) for own in examples], axis=0)
        return vectors.T @ np.linalg.solve(vectors @ vectors.T + _RIDGE * np.eye(len(vectors)), targets)
