on_panel <- c("--panel", panel_path, "--map", extdata("chr20.map"))

test_that("tags and their scores are the command line's", {
  tags <- hpw_tag(model, 15, seed = 7)
  expect_identical(hpw_tag(panel_path, 15, map = extdata("chr20.map"), seed = 7), tags)
  expect_plots(tags)
  expect_printed_as(tags, command("tag", on_panel, "--count", 15))
  evaluation <- hpw_evaluate(model, count = c(5, 10), method = c("even", "ldselect"), seed = 7)
  printed <- command("evaluate", on_panel, "--count=5,10", "--method=even,ldselect")
  expect_printed_as(evaluation$scores, printed)
  expect_output(print(summary(evaluation)), "recommendation")
  expect_plots(evaluation, "captured")
})

test_that("tags may be a data frame, ids or a file", {
  tags <- hpw_tag(small, 4, "ldselect", r2 = 0.5, bins = TRUE)
  expect_gte(min(attr(tags, "bins")$r2), 0.5)
  path <- tempfile()
  writeLines(tags$id, path)
  evaluate <- function(tags) hpw_evaluate(small, tags, truth[1:300, 1:20], seed = 1)
  both <- evaluate(list(frame = tags, ids = tags$id))
  expect_identical(both$summary$method, c("frame", "ids"))
  expect_identical(both$summary$r2, rep(evaluate(path)$summary$r2, 2))
  expect_output(print(both), "frame +4")
  expect_plots(both)
})

test_that("a design keeps its constraints, and is the command line's", {
  panel <- hpw_save(hpw_fit(small, seed = 7), tempfile(fileext = ".hwm"))
  free <- hpw_tag(panel, 6, seed = 7)
  region <- data.frame(chrom = 20, start = free$pos[1] - 500, end = free$pos[1] + 500)
  required <- free$id[abs(free$pos - free$pos[1]) > 500][1]
  populations <- stats::setNames(rep(c("a", "b"), 20), small$samples)
  paths <- tempfile(fileext = c(".txt", ".bed", ".tsv", ".snplist"))
  own <- hpw_tag(
    panel, 6, include = required, exclude = region, populations = populations, substitutes = TRUE,
    output = paths[4], seed = 7
  )
  expect_identical(own$role[own$id == required], "required")
  expect_false(any(own$pos >= region$start & own$pos <= region$end))
  expect_identical(attr(own, "accuracy")$population, c("all", "a", "b"))
  expect_true(all(attr(own, "substitutes")$tag_id %in% own$id))
  expect_setequal(readLines(paths[4]), own$id)
  writeLines(required, paths[1])
  writeLines(paste(20, region$start - 1, region$end, sep = "\t"), paths[2])
  writeLines(paste(small$samples, populations, sep = "\t"), paths[3])
  lists <- paste0(c("--include=", "--exclude=", "--populations="), paths[1:3])
  expect_printed_as(own, command("tag", "--panel", panel, "--count=6", lists))
})

test_that("costs and weights steer a design, and unknown sites are named", {
  free <- hpw_tag(small, 3, seed = 1)
  costly <- hpw_tag(small, budget = 3, assays = data.frame(id = free$id, cost = 9), seed = 1)
  expect_length(intersect(costly$id, free$id), 0)
  wanted <- small$sites[small$sites$id == free$id[3], ]
  one <- hpw_tag(small, 1, weights = stats::setNames(1, wanted$id), other_weight = 0, seed = 1)
  counts <- as.matrix(small)
  expect_gt(cor(counts[one$id, ], counts[wanted$id, ])^2, 0.8)
  expect_warning(own <- hpw_tag(small, 2, exclude = c("rs0", free$id[1])), "rs0")
  expect_identical(attr(own, "unmatched")$site, "rs0")
  expect_refused(hpw_tag(small, 2, exclude = "repeats.bed"), "no such file", "io")
})
