"""The actions of a kitchen that one picture can tell apart."""

from typing import NamedTuple


class Action(NamedTuple):
    verbs: str  # those that may name it, the usual one first
    pictures: str  # captions of what it looks like, parted by semicolons
    without_food: str | None = None  # its sentence where the food cannot be told

    def sentence(self, food: str) -> str:
        return f"{self.verbs.split()[0].capitalize()} the {food}."


ADD = Action(
    "add pour put place sprinkle season top garnish drizzle",
    "adding an ingredient to a bowl; pouring an ingredient into a pot; sprinkling something over food",
)
ACTIONS = [
    ADD,
    Action(
        "cut chop slice dice mince trim",
        "cutting food with a knife on a cutting board; chopping vegetables; slicing meat with a knife",
        "Cut it up.",
    ),
    Action("peel", "peeling a vegetable with a peeler", "Peel it."),
    Action("grate shred", "grating food on a grater", "Grate it."),
    Action("wash rinse drain soak", "washing food under a tap in the sink", "Wash it."),
    Action("mix stir whisk combine beat toss", "mixing ingredients in a bowl; whisking in a bowl", "Mix it together."),
    Action(
        "cook fry saute sear heat brown stir flip",
        "frying food in a pan; stir-frying in a wok; deep-frying in hot oil",
        "Cook it in the pan.",
    ),
    Action(
        "cook boil simmer blanch",
        "boiling food in a pot of water; a pot simmering on the stove",
        "Cook it in the pot.",
    ),
    Action("grill cook", "grilling food on a barbecue", "Grill it."),
    Action("bake roast cook", "putting a tray into the oven", "Bake it."),
    Action("blend process grind", "blending food in a blender or food processor", "Blend it."),
    Action("knead", "kneading dough by hand", "Knead it."),
    Action("roll wrap fold", "rolling up food by hand; rolling out dough with a rolling pin", "Roll it."),
    Action("spread", "spreading something on bread", "Spread it."),
    Action("serve plate garnish top", "a finished dish served on a plate", "Serve it."),
]
NO_COOKING = (
    "a person talking to the camera; a title card with text; a plain wall; a blank screen; a street; a landscape; "
    "an animal; a computer screen; a workshop with tools; a cartoon; a room"
)
