"""The agents. Each turns a question into a prompt, and a reply into a proposal."""
