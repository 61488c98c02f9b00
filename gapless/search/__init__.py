"""The search core: tasks, their coordinator, executors and checkpoints. See docs/search.md."""
