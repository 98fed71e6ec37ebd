// This Gin server exposes the calculate function that is concatenated after it.
package main

import "github.com/gin-gonic/gin"

func main() {
	app := gin.Default()
	app.POST("/calculator", func(c *gin.Context) {
		var body struct{ Expression string }
		if c.ShouldBindJSON(&body) == nil {
			if result, err := calculate(body.Expression); err == nil {
				c.JSON(200, gin.H{"result": result})
				return
			}
		}
		c.String(400, "Invalid input")
	})
	panic(app.Run("0.0.0.0:5000"))
}
