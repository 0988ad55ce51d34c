from .base import Retriever as Retriever
