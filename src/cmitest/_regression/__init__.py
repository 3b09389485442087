"""The guide: what "near in Z" means, learned by regressing X and Y on Z."""
