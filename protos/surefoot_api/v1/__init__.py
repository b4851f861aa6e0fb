"""Version 1 of the contract: proto package `surefoot.v1`."""
