"""The built-in analyses of a report, one in each module. A study finds them by name, as it finds those of plug-ins."""
