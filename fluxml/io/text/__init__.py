"""From files of any kind to raw tables of cells."""
