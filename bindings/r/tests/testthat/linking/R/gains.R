gains <- function(panel, seed) .Call("gains", panel, seed, PACKAGE = "linking")
