"""The exercises of lesson 11, sensors."""
