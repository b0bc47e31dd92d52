cds <- extdata("coding", "cds.fasta")
observed <- extdata("coding", "observed.tsv")

test_that("scores are the command line's", {
  scores <- hpw_score(cds, c("tn93", "hky85"), observed = read.delim(observed), top = 50, seed = 7)
  options <- c("--cds", cds, "--model=tn93,hky85", "--observed", observed, "--top=50")
  printed <- command("score", options)
  expect_identical(scores$changes$hgvs_c, printed$hgvs_c)
  expect_equal(scores$changes$posterior, printed$posterior, tolerance = 1e-5)
  expect_output(print(summary(scores)), "delong")
  expect_plots(scores)
})

test_that("sequences may be text, and a fit is kept", {
  lines <- readLines(cds)
  is_name <- startsWith(lines, ">")
  sequences <- tapply(lines[!is_name], cumsum(is_name)[!is_name], paste, collapse = "")
  sequences <- stats::setNames(c(sequences), sub(">(\\S+).*", "\\1", lines[is_name]))
  expect_warning(
    fitted <- hpw_score(cds, "tn93", observed = observed, fit = TRUE, peptides = TRUE, top = 20),
    "give no peptide"
  )
  again <- predict(fitted$model, sequences, top = 20)
  expect_identical(as.data.frame(again), fitted$changes[names(again$changes)])
  expect_match(fitted$peptides$peptide, "^[A-Z]{6,}$")
  expect_output(print(again), "20 ranked changes")
  expect_plots(again)
})

test_that("the names of a matrix or of frequencies say what is what", {
  changes <- function(...) hpw_score("ATGCGATTCTAA", ...)$changes
  odds <- matrix(1:16, 4, dimnames = rep(list(c("A", "C", "G", "T")), 2))
  wanted <- changes("matrix", matrix = unname(odds))
  expect_identical(changes("matrix", matrix = odds[4:1, 4:1]), wanted)
  expect_false(identical(changes("matrix", matrix = t(odds)), wanted))
  expect_identical(
    changes("hky85", hky85_frequencies = c(t = 0.4, g = 0.3, c = 0.2, a = 0.1)),
    changes("hky85", hky85_frequencies = 1:4 / 10)
  )
})
