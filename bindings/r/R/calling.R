# Genotype calling.

channel_names <- c("a", "b", "b1", "b2")
marker_keys <- c("snp", "marker", "id")
sample_keys <- c("sample", "id")

# A matrix for each channel of a table with the columns snp, sample, a and b.
channels_of_table <- function(table) {
  names(table) <- tolower(names(table))
  if (!all(c("snp", "sample", "a", "b") %in% names(table))) {
    refuse("a table of intensities needs the columns snp, sample, a and b")
  }
  labels <- lapply(list(table$snp, table$sample), unique)
  shape <- lengths(labels)
  cells <- match(table$snp, labels[[1]]) + (match(table$sample, labels[[2]]) - 1) * shape[1]
  if (anyDuplicated(cells)) refuse("row ", anyDuplicated(cells), " repeats a marker and sample")
  spread <- function(name) {
    if (!is.numeric(table[[name]])) refuse("the column ", name, " must hold numbers")
    values <- array(NA_real_, shape, lapply(labels, as_names))
    values[cells] <- table[[name]]
    values
  }
  sapply(intersect(channel_names, names(table)), spread, simplify = FALSE)
}

# The matrices of a list or a long table, checked to lie alike.
channels_of <- function(intensities) {
  if (is.data.frame(intensities)) intensities <- channels_of_table(columns_of(intensities))
  if (!is.list(intensities)) {
    refuse("`intensities` must be a list of the matrices a and b, a data frame, or paths")
  }
  given <- tolower(names(intensities))
  # Illumina calls the channels X and Y.
  if (setequal(given, c("x", "y"))) given <- chartr("xy", "ab", given)
  present <- match(channel_names, given)
  channels <- unclass(intensities)
  if (!anyNA(present[1:2])) channels <- channels[present[!is.na(present)]]
  if (!length(channels) %in% c(2, 4)) refuse("`intensities` must have two or four channels")
  channels <- lapply(channels, matrix_item, "a channel")
  for (channel in channels) {
    if (!is.numeric(channel)) refuse("a channel must be a matrix of numbers")
    require_alike(channel, channels[[1]], "the channels")
  }
  if (length(unique(vapply(channels, typeof, ""))) > 1) {
    channels <- lapply(channels, function(own) if (is.double(own)) own else own + 0)
  }
  channels
}

require_alike <- function(values, first, what) {
  both <- list(labels_of(values), labels_of(first))
  if (!identical(both[[1]]$shape, both[[2]]$shape)) refuse(what, " differ in shape")
  for (axis in c("rows", "columns")) {
    pair <- lapply(both, `[[`, axis)
    if (all(lengths(pair) > 0) && !identical(pair[[1]], pair[[2]])) {
      refuse(what, " differ in their names, or in the order of those")
    }
  }
}

# The place of the column that names a table's rows: one of `keys`, or else one that has every name.
key_column <- function(columns, names, keys) {
  has_all <- function(column) is.character(column) && all(names %in% column)
  Find(Negate(is.na), c(match(keys, tolower(names(columns))), Position(has_all, columns)))
}

# The columns of a table, with its row names as the key if only they name its rows.
keyed_columns <- function(table, columns, names, keys) {
  labels <- own_row_names(table)
  if (is.null(key_column(columns, names, keys)) && any(labels %in% names)) {
    columns[[keys[1]]] <- labels
  }
  columns
}

# The rows of a table of markers or samples in the order of `names`, which become `keys[1]`.
rows_for <- function(table, names, keys, name) {
  columns <- table_item(table, name)
  if (is.character(columns) || is.null(names)) {
    return(columns)
  }
  columns <- keyed_columns(table, columns, names, keys)
  key <- key_column(columns, names, keys)
  if (!is.null(key) && !identical(columns[[key]], names)) {
    given <- as_names(columns[[key]])
    if (anyDuplicated(given)) refuse("`", name, "` has ", given[anyDuplicated(given)], " twice")
    rows <- match(names, given)
    if (all(is.na(rows))) refuse("`", name, "` has none of the names that the intensities have")
    if (anyNA(rows)) {
      warn("`", name, "` lacks ", sum(is.na(rows)), ", such as ", names[is.na(rows)][1])
    }
    columns <- lapply(columns, `[`, rows)
  }
  columns[tolower(names(columns)) %in% keys[1]] <- NULL
  if (length(columns) > 0 && length(columns[[1]]) != length(names)) {
    refuse("`", name, "` has ", length(columns[[1]]), " rows, but needs ", length(names))
  }
  c(stats::setNames(list(names), keys[1]), columns)
}

# The items that describe a batch of arrays.
array_items <- function(intensities, markers, samples, known, mask, manifest, reference) {
  items <- list(
    manifest = path_item(manifest, "manifest"), reference = path_item(reference, "reference")
  )
  file_of <- function(value, name) {
    if (!is.data.frame(value)) {
      return(path_item(value, name))
    }
    value <- list2DF(columns_of(value))
    temporary_table(value, row.names = FALSE, qmethod = "double")
  }
  known <- call_set(known, "known")
  if (is.character(intensities)) {
    # The readers of files know more names of columns, such as those of a sample sheet.
    if (is.matrix(known)) known <- long_calls(known, "known")
    tables <- list(markers = markers, samples = samples, known = known, mask = mask)
    paths <- list(intensities = paths_item(intensities, "intensities"))
    return(c(items, paths, Map(file_of, tables, names(tables))))
  }
  channels <- channels_of(intensities)
  if (inherits(intensities, "hpw_intensities") && is.null(markers)) markers <- intensities$markers
  if (is.matrix(known)) require_alike(known, channels[[1]], "`known` and the intensities")
  if (is.data.frame(known)) known <- file_of(known)
  c(items, list(
    intensities = structure(channels, class = "intensities_item"), known = known,
    mask = table_item(mask, "mask"),
    markers = rows_for(markers, rownames(channels[[1]]), marker_keys, "markers"),
    samples = rows_for(samples, colnames(channels[[1]]), sample_keys, "samples")
  ))
}

saved_item <- function(value, class, name) {
  if (inherits(value, class) && is.raw(value)) value else path_item(value, name)
}

with_names <- function(result, rows, columns) {
  lapply(result, function(part) if (is.matrix(part)) named(part, rows, columns) else part)
}

hpw_call <- function(intensities, markers = NULL, samples = NULL, caller = NULL, ..., known = NULL,
                     mask = NULL, clusters = NULL, filters = NULL, manifest = NULL,
                     reference = NULL, output = NULL, save_clusters = FALSE,
                     cluster_report = FALSE, save_intensities = NULL, seed = NULL, threads = NULL) {
  items <- array_items(intensities, markers, samples, known, mask, manifest, reference)
  items <- c(items, list(
    filters = saved_item(filters, "hpw_filters", "filters"),
    clusters = saved_item(clusters, "hpw_clusters", "clusters"),
    output = path_item(output, "output"),
    save_clusters = request_item(save_clusters, "save_clusters"),
    cluster_report = request_item(cluster_report, "cluster_report"),
    save_intensities = path_item(save_intensities, "save_intensities")
  ))
  result <- run("call", items, list(caller = caller, ...), seed, threads)
  result <- with_names(result, result$marker_report$snp, result$sample_report$sample)
  if (!is.null(result[["clusters"]])) class(result$clusters) <- "hpw_clusters"
  result$output <- output
  structure(result, class = "hpw_calls")
}

predict.hpw_clusters <- function(object, newdata, ...) hpw_call(newdata, ..., clusters = object)

print.hpw_clusters <- function(x, ...) {
  cat("Saved genotype clusters of ", counted(length(x), "byte"), "\n", sep = "")
  invisible(x)
}

calls_title <- function(x) {
  totals <- x$summary
  rates <- sprintf("%.2f%%", 100 * c(totals$conversion, totals$call_rate))
  paste0(
    "Calls of ", counted(totals$samples, "sample"), " at ", counted(totals$markers, "marker"),
    if (!is.null(x$output)) paste(" in", x$output),
    ": conversion ", rates[1], ", call rate ", rates[2]
  )
}

print.hpw_calls <- function(x, ...) {
  cat(calls_title(x), "\n", sep = "")
  invisible(x)
}

summary.hpw_calls <- function(object, ...) {
  spread <- function(table, columns) {
    if (!is.null(table)) {
      values <- t(vapply(table[columns], stats::quantile, numeric(5), na.rm = TRUE))
      data.frame(measure = columns, values, row.names = NULL, check.names = FALSE)
    }
  }
  samples <- object$sample_report
  new_summary(
    calls_title(object),
    status = as.data.frame(table(status = samples$status), responseName = "samples"),
    samples = spread(samples, c("call_rate", "heterozygosity", "confidence")),
    markers = spread(object$marker_report, c("call_rate", "b_frequency", "confidence"))
  )
}

as.matrix.hpw_calls <- function(x, ...) in_memory(x, "genotypes")

plot.hpw_calls <- function(x, marker = NULL, intensities = NULL, ...) {
  if (is.null(marker)) {
    samples <- x$sample_report
    settings <- list(xlab = "Call rate", ylab = "Heterozygosity")
    plot_with(samples$call_rate, samples$heterozygosity, settings, ...)
    return(invisible(x))
  }
  genotypes <- in_memory(x, "genotypes")
  row <- picked(marker, nrow(genotypes), rownames(genotypes), "marker")
  if (length(row) != 1) refuse("`marker` must be one marker")
  if (is.null(intensities)) {
    if (is.null(x$baf)) refuse("these calls have no BAF and LRR, so give their `intensities`")
    axes <- list("B allele frequency" = x$baf, "Log R ratio" = x$lrr)
  } else {
    axes <- stats::setNames(channels_of(intensities)[1:2], c("Signal of A", "Signal of B"))
    require_alike(axes[[1]], genotypes, "the intensities and the calls")
  }
  colours <- c(colours_for(4)[-1], "grey50")
  settings <- list(
    xlab = names(axes)[1], ylab = names(axes)[2], main = rownames(genotypes)[row], pch = 16,
    col = colours[match(genotypes[row, ], c(0:2, NA))]
  )
  plot_with(axes[[1]][row, ], axes[[2]][row, ], settings, ...)
  graphics::legend("topright", c("AA", "AB", "BB", "no call"), col = colours, pch = 16, bty = "n")
  invisible(x)
}

hpw_simulate_intensities <- function(markers = NULL, samples = NULL, ..., genotypes = NULL,
                                     seed = NULL, threads = NULL) {
  items <- list(genotypes = genotypes_item(genotypes, "genotypes"))
  params <- list(markers = markers, samples = samples, ...)
  result <- run("simulate_intensities", items, params, seed, threads)
  result <- with_names(result, result$markers$snp, result$samples$sample)
  structure(result, class = "hpw_intensities")
}

print.hpw_intensities <- function(x, ...) {
  cat("Simulated intensities of ", counted(ncol(x$a), "sample"), " at ",
      counted(nrow(x$a), "marker"), "\n", sep = "")
  invisible(x)
}
