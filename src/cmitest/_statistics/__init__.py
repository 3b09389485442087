"""What is measured on the data and on each surrogate."""
