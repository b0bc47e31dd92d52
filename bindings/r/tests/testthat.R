library(testthat)
library(hapweave)

test_check("hapweave")
