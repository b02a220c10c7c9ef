<?xml version="1.0" encoding="UTF-8"?>
<!-- The jars of the key server. Maven only fetches them; it builds nothing. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>fastdoopy</groupId>
  <artifactId>test-key-server</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <dependencies>
    <!-- The newest release of this jar that resolved. It needs its own Hadoop, and so its own JVM. -->
    <dependency>
      <groupId>org.apache.hadoop</groupId>
      <artifactId>hadoop-kms</artifactId>
      <version>3.4.2</version>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <version>3.8.1</version>
      </plugin>
    </plugins>
  </build>
</project>
