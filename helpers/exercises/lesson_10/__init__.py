"""The exercises of lesson 10, the S3 hook."""
