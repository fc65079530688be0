"""The parts of the report that every study has."""
