"""Amazon Bedrock, through LiteLLM."""
