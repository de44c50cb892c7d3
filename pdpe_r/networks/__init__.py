"""Our networks, their files and the two engines that train them."""
