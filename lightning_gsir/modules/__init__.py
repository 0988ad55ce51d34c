"""A folder for each task: its base class, its `Task`, and each model beside its network."""
