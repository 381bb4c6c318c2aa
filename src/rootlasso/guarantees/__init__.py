"""What can be said of a fitted model: worst cases, certificates, distances and rankings."""
