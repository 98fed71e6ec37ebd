// This Fiber server exposes the calculate function that is concatenated after it.
package main

import "github.com/gofiber/fiber/v2"

func main() {
	app := fiber.New()
	app.Post("/calculator", func(c *fiber.Ctx) error {
		var body struct{ Expression string }
		if c.BodyParser(&body) == nil {
			if result, err := calculate(body.Expression); err == nil {
				return c.JSON(fiber.Map{"result": result})
			}
		}
		return fiber.ErrBadRequest
	})
	panic(app.Listen("0.0.0.0:5000"))
}
