"""Finding the title, ingredients and steps in a recipe's text."""
