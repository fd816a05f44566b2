"""What is counted of a log's requests, in counts that any process can make and add up."""
