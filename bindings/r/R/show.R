# What the print, summary and plot methods share.

counted <- function(count, noun) {
  paste0(format(count, big.mark = ",", scientific = FALSE), " ", noun, if (count != 1) "s")
}

print_table <- function(table, digits = 4, ...) {
  print.data.frame(table, digits = digits, row.names = FALSE, ...)
}

print_head <- function(table, n = 6, ...) {
  print_table(utils::head(table, n), ...)
  if (nrow(table) > n) cat("... and ", counted(nrow(table) - n, "more row"), "\n", sep = "")
}

# A summary is a list of data frames under a title.
new_summary <- function(title, ...) {
  structure(Filter(NROW, list(...)), title = title, class = "hpw_summary")
}

print.hpw_summary <- function(x, ...) {
  cat(attr(x, "title"), "\n", sep = "")
  for (name in names(x)) {
    cat("\n$", name, "\n", sep = "")
    print_table(x[[name]], ...)
  }
  invisible(x)
}

classed <- function(table, class) {
  class(table) <- c(class, class(table))
  table
}

# Plots with these settings, unless `...` has others.
plot_with <- function(x, y, settings, ...) {
  if (!any(is.finite(x) & is.finite(y))) refuse("there is nothing to plot")
  do.call(graphics::plot, c(list(quote(x), quote(y)), utils::modifyList(settings, list(...))))
}

colours_for <- function(count) unname(grDevices::palette.colors(count, recycle = TRUE))

# A line for each group, with a legend.
plot_lines <- function(x, y, groups, corner, settings, ..., type = "o") {
  labels <- unique(groups)
  colours <- colours_for(length(labels))
  plot_with(x, y, c(settings, type = "n"), ...)
  for (index in seq_along(labels)) {
    own <- groups == labels[index]
    graphics::lines(x[own], y[own], type = type, col = colours[index], pch = 16)
  }
  graphics::legend(corner, legend = labels, col = colours, lty = 1, bty = "n")
}
