"""Speed measurements. Each module that has `measure(bench)` is one benchmark."""
