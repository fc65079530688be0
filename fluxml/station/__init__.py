"""The live station feed: readings in, a live page, and a registered model beside them."""
