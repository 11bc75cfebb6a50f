"""One file a job, each with one public function."""
