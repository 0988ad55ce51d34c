from .base import Segmenter as Segmenter
