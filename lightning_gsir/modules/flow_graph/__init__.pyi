from .base import FlowGraphModule as FlowGraphModule
