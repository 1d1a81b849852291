"""What a change did to the tests, measured with no model."""
