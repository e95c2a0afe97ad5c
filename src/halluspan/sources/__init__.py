"""Other people's data: where it lives, and how it is fetched and verified."""
