"""Slide shows of recipes with photos, in which it is known which step is shown when, and which is not shown."""

import textwrap
from random import Random

from PIL import Image, ImageDraw, ImageFilter, ImageFont

from lightning_gsir.schema import Recipe, Step

SIZE, FPS = (400, 224), 1
OTHER_PHOTOS, CARDS = 3, 3
_SAYINGS = ["Like us and subscribe!", "Thanks for watching", "Let's get started", "Full recipe below", "Step 2", ""]


def plan(recipe, recipes, seed):
    """The steps' texts, one of them from another recipe; and the slides, each with the number of its step or `None`.

    A slide is the path of a photo, or a card.
    """
    random = Random(f"{seed} {recipe.id}")
    lender, *others = random.sample([other for other in recipes if other is not recipe], 1 + OTHER_PHOTOS)
    steps = list(recipe.steps)
    steps.insert(random.randint(0, len(steps)), Step(text=random.choice(lender.steps).text))
    slides = [(step.image, number) for number, step in enumerate(steps) if step.image]
    sayings = [recipe.title, Random(recipe.id).choice(recipe.steps).text, *_SAYINGS]
    cards = [card(text) for text in random.sample(sayings, CARDS)]
    for slide in [random.choice(other.steps).image for other in others] + cards:
        slides.insert(random.randint(0, len(slides)), (slide, None))
    return [step.text for step in steps], slides


def picture(frame):
    return Image.open(frame).convert("RGB").resize(SIZE) if isinstance(frame, str) else frame


def card(text):
    random = Random(text)
    colour = random.choice([(0, 0, 0), (255, 255, 255), tuple(random.randrange(256) for _ in range(3))])
    image, font = Image.new("RGB", SIZE, colour), ImageFont.load_default(random.randint(16, 26))
    middle, ink = (SIZE[0] / 2, SIZE[1] / 2), "black" if sum(colour) > 380 else "white"
    ImageDraw.Draw(image).text(middle, textwrap.fill(text, 28), ink, font, anchor="mm", align="center")
    return image


def shaken(image, random):
    """As from a camera in the hand: a little nearer, turned and shifted, and now and then out of focus."""
    (width, height), share = image.size, random.uniform(0.7, 0.92)
    left, top = (random.uniform(0.04, 0.96 - share) * side for side in image.size)
    box = left, top, left + share * width, top + share * height
    image = image.rotate(random.uniform(-3, 3), Image.Resampling.BILINEAR).resize(image.size, box=box)
    return image.filter(ImageFilter.GaussianBlur(4)) if random.random() < 0.2 else image


def slide_show(recipe, recipes, seed, moving):
    """The recipe with its true times, and its frames, each an image or a photo's path. A slide takes one to four."""
    texts, slides = plan(recipe, recipes, seed)
    random, steps, frames = Random(f"{seed} {recipe.id} times"), [Step(text=text) for text in texts], []
    for slide, number in slides:
        start = len(frames)
        frames += [shaken(picture(slide), random) if moving else slide for _ in range(random.randint(1, 4))]
        if number is not None:
            steps[number].start, steps[number].end = start / FPS, len(frames) / FPS
    return Recipe(id=recipe.id, steps=steps), frames
