"""The mathematics of Surefoot: `gp` models functions, and `search` chooses trials with them."""
