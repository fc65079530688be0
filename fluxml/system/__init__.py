"""The machine that fluxml runs on: its process, its folders and its addresses."""
