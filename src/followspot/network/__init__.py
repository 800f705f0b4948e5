"""SAM 2.1 as four stateless tensor stages, and the backends that execute them."""
