# Prints the millions of genotypes per CPU second at which mclust clusters the
# contrast of the first 300 markers of a long table, once they are in memory.
suppressPackageStartupMessages(library(mclust))

signals <- read.delim(commandArgs(trailingOnly = TRUE)[1])
signals <- signals[which(signals$a + signals$b > 0), ]
contrast <- (signals$b - signals$a) / (signals$a + signals$b)
markers <- head(split(contrast, factor(signals$snp, unique(signals$snp))), 300)
used <- system.time(
  lapply(markers, Mclust, G = 1:3, modelNames = "E", verbose = FALSE)
)
cat(sum(lengths(markers)) / (used[["user.self"]] + used[["sys.self"]]) / 1e6)
