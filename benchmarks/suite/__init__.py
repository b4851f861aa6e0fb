"""How many trials and falls each optimiser needs: the problems, the peers, the runner and the measure."""
