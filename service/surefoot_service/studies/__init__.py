"""The rules of a study. Calls take and return the contract's messages, and fail with a `Refusal`."""
