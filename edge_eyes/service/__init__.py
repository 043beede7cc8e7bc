"""The long-lived run, its shutdown, and doctor's checks."""
