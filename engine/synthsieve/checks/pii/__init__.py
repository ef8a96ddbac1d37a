"""Personal data that need be in no reference: by its shape, its check digits and the words beside it."""
