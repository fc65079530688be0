"""Models that serve every task."""
