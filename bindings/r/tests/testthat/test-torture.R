test_that("every entry point of the shim and every kind of view passes gctorture", {
  before <- Sys.getenv("R_TESTS")
  Sys.setenv(R_TESTS = "")
  on.exit(Sys.setenv(R_TESTS = before))
  arguments <- c("--default-packages=NULL", "gctorture.R", dirname(find.package("hapweave")))
  printed <- system2(file.path(R.home("bin"), "Rscript"), shQuote(arguments), stdout = TRUE)
  expect_identical(printed, "TRUE")
})
