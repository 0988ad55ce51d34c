from .base import Generator as Generator
