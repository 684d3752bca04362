"""Reading OpenAPI 3.0, 3.1 and Swagger 2.0. It runs in the document reader's child process, so it uses no Django."""
