"""The operations that the console needs beyond the API's. They follow `tasks.operations`' convention."""
