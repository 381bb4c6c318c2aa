# Usage: Rscript leaps.R FILE, where FILE is a CSV without a header whose last column is the outcome.
# Prints the seconds that leaps takes to prove the best subset of each size, then each size's RSS.
data <- as.matrix(read.csv(commandArgs(trailingOnly = TRUE)[1], header = FALSE))
width <- ncol(data) - 1
invisible(loadNamespace("leaps"))
seconds <- system.time(
  found <- leaps::regsubsets(data[, 1:width], data[, width + 1], nvmax = width, really.big = TRUE)
)[["elapsed"]]
cat(sprintf("%.17g", c(seconds, summary(found)$rss)), sep = "\n")
