# Prints the millions of genotypes per CPU second at which mclust clusters the
# contrast of the first markers of a long table, once they are in memory.
#
# Usage: calling_mclust.R TABLE MARKERS
suppressPackageStartupMessages(library(mclust))

given <- commandArgs(trailingOnly = TRUE)
signals <- read.delim(given[1])
signals <- signals[which(signals$a + signals$b > 0), ]
contrast <- (signals$b - signals$a) / (signals$a + signals$b)
markers <- split(contrast, factor(signals$snp, unique(signals$snp)))
markers <- head(markers, as.numeric(given[2]))
used <- system.time(
  lapply(markers, Mclust, G = 1:3, modelNames = "E", verbose = FALSE)
)
cat(sum(lengths(markers)) / (used[["user.self"]] + used[["sys.self"]]) / 1e6)
