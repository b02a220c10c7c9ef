"""Answers requests. Every view needs a signed-in user, unless it says otherwise."""
