"""From a file as someone saved it to the rows and columns that a model can use."""
